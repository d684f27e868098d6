"""Recognise the digit classifiers of CyCADA's authors, by their layers' names."""

from models.errors import Invalid
from models.inference.importing.layers import StateDict
from models.networks import build_task_network
from models.networks.base import TaskNetwork
from models.spec.architecture import DigitTaskSpec

FIRST, LAST = "conv_params.0.weight", "classifier.2.weight"


def recognise_classifier(tensors: StateDict) -> TaskNetwork | None:
    tensors = {key.removeprefix("module."): tensor for key, tensor in tensors.items()}
    # An adapted checkpoint also holds the source's network and a discriminator.
    prefix = "tgt_net." if f"tgt_net.{FIRST}" in tensors else ""
    own = {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
    if not {FIRST, LAST} <= own.keys():
        return None
    try:
        spec = DigitTaskSpec.model_validate(
            {
                "family": "lenet" if "fc_params.weight" in own else "dtn",
                "in_channels": own[FIRST].shape[1],
                "classes": [str(number) for number in range(len(own[LAST]))],
                "resampling": "bilinear",
            }
        )
        network = build_task_network(spec)
        network.load_state_dict(own)
    except (ValueError, RuntimeError, IndexError, TypeError) as error:
        raise Invalid(
            "This appears to be a CyCADA classifier with layers missing, added or changed. "
            "LeNet and DTN are recognised."
        ) from error
    return network.eval()
