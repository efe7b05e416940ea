from tests.site.dots.steps import THUMBNAIL, features_of


def revisit(inputs, parameters, context, findings):
    return [THUMBNAIL] * findings.height, features_of(findings, context.model)
