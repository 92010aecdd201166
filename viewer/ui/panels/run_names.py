"""How a run's name gives way in a narrow list."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem


class NameDelegate(QStyledItemDelegate):
    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        """A name that has lost its start loses more of that, rather than gain a second gap."""
        super().initStyleOption(option, index)
        if option.text.startswith("…"):
            option.textElideMode = Qt.TextElideMode.ElideLeft
