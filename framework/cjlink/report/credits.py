"""The works that a methods paragraph may cite, by the words that cite them."""

_REFERENCES = {
    "Bradley & Terry, 1952": (
        "Bradley, R. A., & Terry, M. E. (1952). Rank analysis of incomplete block designs: I. The "
        "method of paired comparisons. Biometrika, 39, 324–345."
    ),
    "Bramley, 2007": (
        "Bramley, T. (2007). Paired comparison methods. In P. Newton, J. Baird, H. Goldstein, H. "
        "Patrick, & P. Tymms (Eds.), Techniques for monitoring the comparability of examination "
        "standards (pp. 246–294). Qualifications and Curriculum Authority."
    ),
    "Hoffman & Gelman, 2014": (
        "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: Adaptively setting path "
        "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623."
    ),
    "Holm, 1979": (
        "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics, 6, 65–70."
    ),
    "Luce, 1959": "Luce, R. D. (1959). Individual choice behavior: A theoretical analysis. Wiley.",
    "McCullagh, 1980": (
        "McCullagh, P. (1980). Regression models for ordinal data. Journal of the Royal "
        "Statistical Society, Series B, 42, 109–142."
    ),
    "Mercer, 2026": (
        "Mercer, S. H. (2026). Design: Adaptive Linking [R package vignette, pairwiseLLM]. "
        "Comprehensive R Archive Network. doi:10.32614/CRAN.package.pairwiseLLM"
    ),
    "Minka, 2001": (
        "Minka, T. P. (2001). Expectation propagation for approximate Bayesian inference. In "
        "Proceedings of the 17th Conference on Uncertainty in Artificial Intelligence "
        "(pp. 362–369)."
    ),
    "Morris, White & Crowther, 2019": (
        "Morris, T. P., White, I. R., & Crowther, M. J. (2019). Using simulation studies to "
        "evaluate statistical methods. Statistics in Medicine, 38, 2074–2102."
    ),
    "Vehtari et al., 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: An improved R̂ for assessing convergence "
        "of MCMC. Bayesian Analysis, 16, 667–718."
    ),
}


def cited(text: str) -> list[str]:
    return [reference for citation, reference in _REFERENCES.items() if citation in text]
