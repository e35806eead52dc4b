"""Rewrites of SecLang that give the same verdict for any request. They run no traffic."""
