"""HTTP requests, with robots.txt, sitemaps, cookies, secrets and the address guard."""
