"""The types that every part shares. The names exported here are public: they are all that a custom model needs."""

from harness.api.errors import HarnessError, UsageError
from harness.api.messages import Delivery, Image, Message, Reply, Request, Text, Usage, Video
from harness.api.model import Model

__all__ = [
    "Delivery",
    "HarnessError",
    "Image",
    "Message",
    "Model",
    "Reply",
    "Request",
    "Text",
    "Usage",
    "UsageError",
    "Video",
]
