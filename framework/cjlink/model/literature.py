"""The works that more than one part of cjlink credits."""

BRADLEY_TERRY_LUCE = (
    "Bradley, R. A., & Terry, M. E. (1952). Rank analysis of incomplete block designs: I. The "
    "method of paired comparisons. Biometrika, 39, 324–345.",
    "Luce, R. D. (1959). Individual choice behavior: A theoretical analysis. Wiley.",
)
MERCER = (
    "Mercer, S. H. (2026). Design: Adaptive Linking [R package vignette, pairwiseLLM]. "
    "Comprehensive R Archive Network. doi:10.32614/CRAN.package.pairwiseLLM"
)


RAO_KUPPER = (
    "Rao, P. V., & Kupper, L. L. (1967). Ties in paired-comparison experiments: A generalization "
    "of the Bradley–Terry model. Journal of the American Statistical Association, 62, 194–204."
)


BENTON = (
    "Benton, T. (2021). Comparative judgement for linking two existing scales. Frontiers in "
    "Education, 6, 775203."
)


MORRIS = (
    "Morris, T. P., White, I. R., & Crowther, M. J. (2019). Using simulation studies to "
    "evaluate statistical methods. Statistics in Medicine, 38, 2074–2102."
)
