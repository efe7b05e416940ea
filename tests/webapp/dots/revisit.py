from tests.webapp.dots.pipeline import THUMBNAIL, features_of


def revisit(inputs, parameters, context, findings):
    return [THUMBNAIL] * findings.height, features_of(findings, context.model)
