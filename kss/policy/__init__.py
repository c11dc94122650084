"""From settings and configuration files to profiles of plugins, before any pod is scheduled."""
