"""The import operation: a user's checkpoint in, a stored model out."""

import resource
import sys

from models.inference.importing import import_model
from models.networks.model_file import dump_model
from models.spec.requests import ImportRequest
from worker.files import Files
from worker.operations.messages import Message, Progress
from worker.operations.serve import warm_up
from worker.operations.source import source_path
from worker.settings import Settings


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    unlimited = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and unlimited[0] == resource.RLIM_INFINITY:
        # A small pickle can declare huge tensors.
        cap = 4 * 2**30 + 4 * settings.max_model_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (cap, unlimited[1]))
    request = ImportRequest(**message.fields["request"])
    network, card = import_model(source_path(message, files), request)
    resource.setrlimit(resource.RLIMIT_DATA, unlimited)

    files.write(message.fields["target"], dump_model(network, card))
    warm_up(files.local_path(message.fields["target"]), card)
    return Message(card.model_dump(mode="json"))
