def lint(root):
    return []
