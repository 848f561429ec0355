"""`ElasticMemory`: things that vary, matched area by area with the examples most like them."""
