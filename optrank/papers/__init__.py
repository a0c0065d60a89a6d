"""The experiments of the two papers, as studies whose tables stand beside the published ones.

`ranking` and `categories` each have a `Protocol`, its `PRESETS`, the `studies` that it calls for, and the `tables` of
their runs.
"""
