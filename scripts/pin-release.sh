#!/usr/bin/env bash
# Makes the work tree that of a release: both actions then use what was built, and build nothing.
#
# Usage, from the root: scripts/pin-release.sh IMAGE FOLDER_OF_ARCHIVES URL_OF_THAT_FOLDER
set -euo pipefail
image=$1 archives=$2 url=$3

sed -i -e '/# A release replaces this/d' -e "s|^  image: Dockerfile$|  image: docker://$image|" action.yml
grep -qxF "  image: docker://$image" action.yml

(cd "$archives" && sha256sum heldout-*.tar.gz) | sed "s|  |  $url/|" >setup/archives.txt
