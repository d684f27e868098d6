"""What a train job reads from its data set, and what it leaves unused."""

from collections.abc import Iterator

from models.errors import Invalid
from models.imaging.labels import Labels
from models.spec.base import other
from models.spec.training import TrainRequest
from models.training.pictures import Sources
from worker.datasets.archive import Archive
from worker.datasets.layout import MASKS


def training_inputs(archive: Archive, request: TrainRequest) -> tuple[Sources, Labels | None]:
    source, target, kind = request.source, other(request.source), request.labels()
    own, others, labels = archive.pictures(f"train{source}"), [], None
    if kind != "none":
        classes = archive.classes(f"train{source}", kind == "masks")
        own, labels = archive.labelled(f"train{source}", classes)
    if request.uses_pairs():
        partners = dict(archive.pairs(f"train{source}", f"train{target}"))
        kept = [number for number, picture in enumerate(own) if picture in partners]
        if not kept:
            raise Invalid("No picture has both a label and a partner. Leave the paired term out.")
        own, others = [own[n] for n in kept], [partners[own[n]] for n in kept]
        labels = labels and Labels(labels.classes, [labels.truths[n] for n in kept])
    else:
        others = (archive.unlabelled if labels else archive.pictures)(f"train{target}")
    if not (own and others):
        raise Invalid(f"Every window of the pictures in train{target if own else source} is blank.")
    sources = {source: own, target: others}
    return {"A": sources["A"], "B": sources["B"]}, labels


def unused(archive: Archive, request: TrainRequest, sources: Sources) -> Iterator[tuple[str, str]]:
    """A code and a message for each thing that the job leaves out."""
    stored = len(archive.pictures("trainA")) + len(archive.pictures("trainB"))
    if count := stored - sum(map(len, sources.values())):
        paired = request.uses_pairs()
        lacking = "No same-named partner" if paired else "No label"
        code = "unpaired" if paired else "unlabelled"
        yield code, f"{lacking}, so not trained on: {count:,} of the pictures."
    for domain in sources:
        folder, used = f"train{domain}", request.labels()
        why = "Method cycada trains on them" if used == "none" else "options.labels chooses them"
        if domain != request.source:
            used, why = "none", "No job trains on the labels of its target domain"
        for kind, place in (("classes", f"the subfolders of {folder}"), ("masks", folder + MASKS)):
            if kind != used and len(archive.classes(folder, kind == "masks").names) > 1:
                yield "labels", f"The labels in {place} are not used. {why}."
