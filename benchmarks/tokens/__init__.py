"""Measures the tokens that selector replay and block filtering save in a crawl with a generative model."""
