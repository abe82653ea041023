"""MVTec AD: train/good, test/<class> and ground_truth/<class>. Its only labelled defects lie in `test`."""

from dataclasses import replace
from functools import cached_property

from flawsmith.data.dataset import SYNTHETIC_PREFIX, UNUSED
from flawsmith.data.images import ImageItem
from flawsmith.formats.folder import Folder, folders_of, parent_of, split_named, split_of
from flawsmith.formats.masks import MaskFolders
from flawsmith.imaging.codec import SUFFIXES


class MvTec(MaskFolders):
    name = "mvtec"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        parts = {part for name in folder.with_suffix(SUFFIXES) for part in folders_of(name)}
        return {"ground_truth", "test", "good"} <= parts and "images" not in parts

    def read(self) -> None:
        super().read()
        if not self._has_training_defects:
            self.items = [item if item.split == UNUSED else replace(item, split="train") for item in self.items]
            self.warnings.append(
                "In this layout the only labelled defects lie in test/, so they are the examples, and the score comes "
                "from cross-validation. Do not score a model that trains on the output on that test/ folder."
            )

    def directory_for(self, item: ImageItem) -> str:
        parts = parent_of(item.sources[0].name).split("/")
        return "/".join("train" if split_named(part) else part for part in parts)

    @cached_property
    def _has_training_defects(self) -> bool:
        return any(split_of(image) == "train" and SYNTHETIC_PREFIX not in image for image in self.label_files)
