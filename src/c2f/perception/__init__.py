"""From images to the poses of both parts."""
