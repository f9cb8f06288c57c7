"""What a robust fit changes about its votes, each as a test and a change."""
