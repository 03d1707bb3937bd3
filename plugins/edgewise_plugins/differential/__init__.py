"""What changes between groups."""

from edgewise import Spec, hookimpl

# Name, class, summary, stage, and the place among the other checks of that stage.
_CHECKS = [
    ("groups", "groups:Groups", "Label each sample with its group", "read", 5),
    ("flat-in-group", "flat:FindFlat", "Find variables that hardly vary in a group", "read", 90),
    ("group-sizes", "groups:GroupSizes", "Refuse a group that became too small", "prepared", 52),
    ("filtered-flat", "flat:FindFlat", "Find them again after filtering", "prepared", 54),
    ("flatten", "flat:Flatten", "Leave such a variable no edge in that group", "final", 25),
]


@hookimpl
def edgewise_checks() -> list[Spec]:
    # It must see the units' effects before 'shifts' removes them.
    units = Spec(
        "nested-units",
        "edgewise_plugins.checks.unnamed:NestedUnits",
        "Take a column that is nested in the groups as the subject",
        stage="prepared",
        order=15,
    )
    own = [
        Spec(name, f"{__name__}.{target}", summary, stage=stage, order=order)  # type: ignore[arg-type]
        for name, target, summary, stage, order in _CHECKS
    ]
    return [*own, units]


@hookimpl
def edgewise_splits() -> list[Spec]:
    return [Spec("group", f"{__name__}.groups:ByGroup", "A network for each group", default=True)]


@hookimpl
def edgewise_estimators() -> list[Spec]:
    return [
        Spec(
            "jgl",
            f"{__name__}.jgl:Jgl",
            "Joint graphical lasso: a network for each group, borrowing from the others",
            accepts={"continuous"},
            citations=[
                "Danaher, Wang and Witten (2014). The joint graphical lasso for inverse covariance "
                "estimation across multiple classes. JRSS B 76:373. doi:10.1111/rssb.12033"
            ],
        ),
        Spec(
            "dwglasso",
            f"{__name__}.dwglasso:Dwglasso",
            "A prior-weighted graphical lasso for each group, and a differential score",
            accepts={"continuous"},
            citations=[
                "Zuo, Cui, Yu, Li and Ressom (2017). Incorporating prior biological knowledge for "
                "network-based differential gene expression analysis using differentially weighted "
                "graphical LASSO. BMC Bioinformatics 18:99. doi:10.1186/s12859-017-1515-1"
            ],
        ),
    ]


@hookimpl
def edgewise_comparisons() -> list[Spec]:
    return [
        Spec(
            "auto",
            f"{__name__}.choosing:Auto",
            "The test that suits the method and the design",
            default=True,
        ),
        Spec(
            "combined",
            f"{__name__}.combined:Combined",
            "Changes of direct associations and of plain correlations, told apart",
            citations=[
                "Genovese, Roeder and Wasserman (2006). False discovery control with p-value "
                "weighting. Biometrika 93:509. doi:10.1093/biomet/93.3.509"
            ],
        ),
        Spec(
            "partial-correlation",
            f"{__name__}.analytic:PartialCorrelations",
            "A quick test of each partial correlation, also with more variables than samples",
        ),
        Spec(
            "correlation",
            f"{__name__}.analytic:Correlations",
            "Differential correlation, direct or not",
        ),
        Spec(
            "permutation",
            f"{__name__}.permutation:Permutation",
            "Shuffle the labels and refit any method; also tests nodes and the whole network",
            citations=[
                "van Borkulo et al. (2023). Comparing network structures on three aspects: a "
                "permutation test. Psychological Methods 28:1273. doi:10.1037/met0000476",
                "Zalesky, Fornito and Bullmore (2010). Network-based statistic: identifying "
                "differences in brain networks. NeuroImage 53:1197. "
                "doi:10.1016/j.neuroimage.2010.06.041",
            ],
        ),
        Spec(
            "d-trace",
            f"{__name__}.dtrace:DTrace",
            "Estimate the difference of two precision matrices directly; neither need be sparse",
            citations=[
                "Zhao, Cai and Li (2014). Direct estimation of differential networks. "
                "Biometrika 101:253. doi:10.1093/biomet/asu009",
                "Yuan, Xi, Chen and Deng (2017). Differential network analysis via lasso penalized "
                "D-trace loss. Biometrika 104:755. doi:10.1093/biomet/asx049",
            ],
        ),
    ]
