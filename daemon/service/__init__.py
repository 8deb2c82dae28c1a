"""Running under the system's service manager."""
