"""The plugins for volumes, and the storage objects that they read."""
