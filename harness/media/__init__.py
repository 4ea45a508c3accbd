"""Images and videos: caching, reading and sampling."""
