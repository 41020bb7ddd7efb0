"""One long run, cut into shards that run on several GPUs and can be resumed."""
