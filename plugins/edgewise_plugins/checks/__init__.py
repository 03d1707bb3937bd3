"""The guards that every analysis passes, whatever its method."""

from edgewise import Spec, hookimpl

# Each stage's checks in the order that they run: name, class and summary.
_READ = [
    ("values", "values:Values", "Refuse infinities, and a correlation matrix given as samples"),
    ("size", "size:Size", "Refuse too few samples or variables"),
    ("beside-reads", "values:BesideReads", "Name the measurements that stand in a table of reads"),
    ("failed-samples", "failed:FailedSamples", "Drop samples with no or far too little signal"),
    ("constants", "constants:Constants", "Set aside variables that never vary"),
]
_PREPARED = [
    ("table-memory", "memory:TableMemory", "Refuse a table that cannot be held in full"),
    ("covariates", "covariates:Covariates", "Code batches and the columns under 'adjust'"),
    ("mostly-missing", "missing:MostlyMissing", "Drop what is missing more often than not"),
    ("duplicates", "duplicates:Duplicates", "Keep one of each set of identical samples"),
    ("filtered-size", "size:Size", "Refuse too few samples or variables after filtering"),
    ("rare", "constants:Rare", "Set aside variables and levels that rest on a sample or two"),
    ("copies", "copies:Copies", "Keep one of each set of equivalent variables"),
    ("dependence", "dependence:Dependence", "Set aside variables that others determine"),
    ("shifts", "adjust:Shifts", "Remove additive effects of covariates before any transform"),
    ("fill", "missing:Fill", "Draw missing values from related variables"),
    ("remaining-size", "size:Size", "Refuse too few variables after setting some aside"),
    ("unnamed-subjects", "unnamed:UnnamedSubjects", "Take a column of IDs as the subject"),
]
_FINAL = [
    ("fit-memory", "memory:FitMemory", "Refuse a fit that cannot be held in memory"),
    ("adjust", "adjust:Adjust", "Regress covariates out, unless the method models them"),
    ("transformed-copies", "copies:Copies", "Keep one of the variables that became equivalent"),
    ("subjects", "subjects:Subjects", "Count repeated samples for what they are worth"),
]
_POWER = "Refuse too few independent samples, and warn of low power"


@hookimpl
def edgewise_checks() -> list[Spec]:
    stages = (("read", _READ), ("prepared", _PREPARED), ("final", _FINAL))
    checks = [
        Spec(name, f"{__name__}.{target}", summary, stage=stage, order=10 * place)  # type: ignore[arg-type]
        for stage, listed in stages
        for place, (name, target, summary) in enumerate(listed, 1)
    ]
    # Other plugins may lower the sample size before it is judged.
    return [*checks, Spec("power", f"{__name__}.size:Power", _POWER, stage="final", order=60)]


@hookimpl
def edgewise_steps() -> list[Spec]:
    return [
        Spec("missing", f"{__name__}.missing:Missing", "Choose how missing values are handled"),
        Spec("unadjusted", f"{__name__}.unnamed:Unadjusted", "Keep a batch's or subject's effect"),
    ]
