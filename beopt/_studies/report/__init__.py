"""The main job: everything that beopt can say of one problem."""
