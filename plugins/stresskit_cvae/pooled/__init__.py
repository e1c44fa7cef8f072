"""The CVAE that is pre-trained across economies: what it reads, how it learns, and how a fit adapts it."""
