"""Two images and a transform, brought onto one grid."""
