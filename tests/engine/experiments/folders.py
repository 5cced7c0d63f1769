from engine.experiments.folder import read_results


def held_out_models(folder):
    """For each tested speaker, the model that never heard them."""
    models = read_results(folder).models
    return {speaker: folder / model.file for model in models for speaker in model.speakers}
