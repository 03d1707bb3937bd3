"""One model of what samples share: hidden causes, and close relatives such as repeats."""

from edgewise import Spec, hookimpl


@hookimpl
def edgewise_checks() -> list[Spec]:
    summary = "Allow for hidden causes and related samples"
    # It comes once subjects and times are known, and before power is judged.
    return [Spec("sharing", f"{__name__}.check:Sharing", summary, stage="final", order=50)]


@hookimpl
def edgewise_steps() -> list[Spec]:
    return [
        Spec(
            "shared-causes",
            f"{__name__}.check:SharedCauses",
            "Take hidden causes of many variables out of the network, or keep them in",
            citations=[
                "Ćevid, Bühlmann and Meinshausen (2020). Spectral deconfounding via perturbed "
                "sparse linear models. JMLR 21:232."
            ],
        )
    ]
