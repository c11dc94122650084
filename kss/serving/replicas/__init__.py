"""The replica layer: pods that start cold, the signals read from them, and the scalers that set their number."""
