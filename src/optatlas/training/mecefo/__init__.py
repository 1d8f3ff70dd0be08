"""Training that carries on when a node dies (MeCeFO: Hu, He, Yan, Sun, Yuan and Yuan,
arXiv 2510.16415), on real processes."""
