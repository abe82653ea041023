"""Folders in the layouts that users have, each with its reader beside its writer."""
