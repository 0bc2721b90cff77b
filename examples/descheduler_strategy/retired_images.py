"""A descheduler strategy and a filter of one's own."""

from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase

from harness import ConfigError, DeschedulerPlugin, Status
from harness.descheduler import PluginArgs


@dataclass(frozen=True)
class RemoveRetiredImagesArgs(PluginArgs):
    images: tuple[str, ...]
    min_age: timedelta = timedelta(hours=1)

    def validate(self):
        if "*" in self.images:
            raise ConfigError('images: "*" would evict every pod')


class RemoveRetiredImages(DeschedulerPlugin):
    """Evicts the pods that run a retired image, so that their replacements are admitted, and pulled, anew."""

    Args = RemoveRetiredImagesArgs

    def deschedule(self, nodes):
        for pod in self.handle.pods_on(nodes):
            images = [container["image"] for container in pod["spec"]["containers"]]
            retired = [image for image in images if any(fnmatchcase(image, glob) for glob in self.args.images)]
            if retired and self.handle.age(pod) >= self.args.min_age.total_seconds():
                self.handle.evict(pod, f"it runs {retired[0]}")


class QuietHours(DeschedulerPlugin):
    """Keeps every strategy away from the shop while it is open."""

    def pre_eviction_filter(self, pod):
        if pod.labels.get("app") == "shop" and 8 <= self.handle.now.hour < 20:
            return Status.unschedulable("the shop is open")
        return True
