# Written by kss, which may replace this file. Remove this line to keep it.
# The SLO and the cold start are placeholders: set your own.
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: chat
spec:
  replica:
    llm:
    - stepTime: 10.21ms
      timePerRequest: 6.872us
      timePerContextToken: 0ns
      prefillTokensPerSecond: 36515
      kvCacheTokens: 1405
      maxRunning: 4
      maxPrefillTokens: 512
  coldStart:
    imagePull: 2m
    modelLoad: 2m
  slo:
    timeToFirstToken: 2s
    timeBetweenTokens: 100ms
    target: 0.99
