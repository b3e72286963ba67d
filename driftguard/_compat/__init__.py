"""The functions that programs written for `safetydrift` call."""
