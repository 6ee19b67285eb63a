"""The small process that stands between us and each program: it confines it and outlives it.

It starts for every launch, as `python -I -S`, so these modules import only the cheapest parts of the
standard library: no `typing`, `enum`, `dataclasses` or `contextlib`.
"""
