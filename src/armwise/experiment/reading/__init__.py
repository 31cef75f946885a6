"""Read results and beliefs off an experiment."""
