from django.template import Library

from taskhub.dashboard import assets

register = Library()
register.simple_tag(assets.root, name="dashboard_assets")
