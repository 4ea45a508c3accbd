"""JSON Schemas of the files that harness reads and writes."""
