"""Groups of what a tool may leave out of its hello, because it does not claim it."""

# It reads one file, and the adapter finds the files.
FILE_SETS = [
    *("index_*", "map_*", "tensor_in_two_*", "file_name_not_a_string", "absolute_path", "parent_step", "no_shards"),
    *("numbered_shard_missing", "tensor_not_in_its_shard", "part_missing", "part_misnumbered", "split_total_wrong"),
    *("hub_cache", "pipeline", "snapshot_missing", "component_*", "only_pickle"),
]

# With no weight map, it looks only for model.safetensors.
FALLBACK = ["no_index", "no_weight_map", "no_shards", "numbered_shard_missing"]

# A repository on the Hub has files and nothing else.
LOCAL_ONLY = ["*link*", "*_is_a_fifo", "*_is_a_folder", "*_is_a_pointer", "*_downloading"]
