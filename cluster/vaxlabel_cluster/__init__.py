"""The local stack and the training job."""
