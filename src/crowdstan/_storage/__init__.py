"""The saved file and the website's store, with every migration of either."""
