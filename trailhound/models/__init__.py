"""The models that rate links and extract records: a local embedding model, and generative models."""
