"""What to do with a fit's labels: its checks, its verdict and its summary."""
