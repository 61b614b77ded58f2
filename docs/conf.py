import pyod_ncmod

project = "pyod_ncmod"
author = copyright = "The pyod_ncmod developers"
release = pyod_ncmod.__version__

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]

html_theme = "furo"
html_title = "pyod_ncmod"
html_static_path = ["_static"]
html_css_files = ["tables.css"]

autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"exclude-members": "set_predict_request, set_predict_proba_request"}
napoleon_use_ivar = True
strip_signature_backslash = True  # else attributes lose their trailing underscore
napoleon_use_param = napoleon_use_rtype = False

plot_formats = [("png", 110)]
plot_html_show_formats = plot_html_show_source_link = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
}
