"""Measuring where the anatomy of one image lies in the other.

Everything here is in pixels of the working grid. A field holds one displacement per cell: what the
template shows at p lies at p + field(p) in the target.
"""
