"""The built-in plugins. They use `kss.framework` alone, as any other plugin does."""
