apiVersion: kss.io/v1alpha1
kind: Admission
metadata: {name: cluster}
spec: {extendedResourceToleration: true}
