"""Reading results: our CSV, and Google Benchmark's CSV and JSON."""
