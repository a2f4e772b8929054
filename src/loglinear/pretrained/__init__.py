"""Knowledge of words from other people's models and files, made into self-contained features."""
