// Runs before the first paint, so that a chosen theme does not flash.
if (localStorage.taskhubTheme) document.documentElement.dataset.theme = localStorage.taskhubTheme;
