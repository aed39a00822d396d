from ._reconstruction import reconstruction as reconstruction
