"""The pages that collect votes. Only this folder needs FastAPI and uvicorn."""
